"""`python assets/render.py`, in the project's environment, draws the icon files from the app's own badge."""

from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtGui import QGuiApplication

from deputize_desktop.ui.icons import SIZES, Mood, badge

HERE = Path(__file__).parent


def main() -> None:
    _application = QGuiApplication(["render", "-platform", "offscreen"])
    images: list[Image.Image] = [ImageQt.fromqpixmap(badge(Mood.IDLE).pixmap(size)) for size in SIZES]
    images[-1].save(HERE / "deputize.png")
    images[-1].save(HERE / "deputize.ico", sizes=[image.size for image in images], append_images=images)
    images[-1].save(HERE / "deputize.icns", append_images=images)
    panel, mark = Image.new("RGB", (328, 628), "#e8f0fe"), images[-1].resize((176, 176))
    panel.paste(mark, (76, 120), mark)
    panel.quantize().save(HERE / "installer.bmp")


if __name__ == "__main__":
    main()
