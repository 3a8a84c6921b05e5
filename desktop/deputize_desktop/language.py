"""Choosing the language. Widgets take their text when they are made, so it is chosen first."""

from pathlib import Path

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, QTranslator

TRANSLATIONS = Path(__file__).with_name("translations")


def is_chinese() -> bool:
    return QCoreApplication.translate("Language", "English") != "English"


def speak(choice: str) -> None:
    application = QCoreApplication.instance()
    assert application is not None
    for translator in application.findChildren(QTranslator):
        application.removeTranslator(translator)
        translator.deleteLater()
    system = QLocale.system()
    wanted = QLocale(next(iter(system.uiLanguages()), "en") if choice == "system" else choice)
    # Dates keep the system's form, unless that is in another language.
    QLocale.setDefault(system if choice == "system" or wanted.language() == system.language() else wanted)
    if wanted.language() is QLocale.Language.Chinese:
        qts_own = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        for name, folder in (("qtbase_zh_CN", qts_own), ("zh_CN", str(TRANSLATIONS))):
            translator = QTranslator(application)
            if translator.load(name, folder):
                application.installTranslator(translator)
