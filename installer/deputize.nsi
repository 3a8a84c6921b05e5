; The per-user Windows installer. packages.py gives it VERSION, FROZEN, LIBRARIES, ASSETS and OUTPUT.
; What needs judgement is left to `deputize _setup`.

!if /FileExists "${NSISDIR}\Stubs\lzma-amd64-unicode"
  Target amd64-unicode  ; A 64-bit Wine cannot run the usual 32-bit stub.
!else
  Unicode true
!endif
!ifdef UNCOMPRESSED
  SetCompress off
!else
  SetCompressor /SOLID lzma
!endif
ManifestDPIAware true
RequestExecutionLevel user

!include MUI2.nsh
!include FileFunc.nsh
!include Sections.nsh
!include x64.nsh

!define APPS_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Deputize"
!define RUN_KEY "Software\Microsoft\Windows\CurrentVersion\Run"
!define SETUP '"$INSTDIR\deputize.exe" _setup'
!define YES 10
!define LOG "$TEMP\Deputize-setup.log"

Name "Deputize"
OutFile "${OUTPUT}"
BrandingText "Deputize ${VERSION}"
InstallDir "$LOCALAPPDATA\Programs\Deputize"
InstallDirRegKey HKCU "${APPS_KEY}" InstallLocation
VIProductVersion "${VERSION}.0"
VIAddVersionKey /LANG=0 ProductName "Deputize"
VIAddVersionKey /LANG=0 FileDescription "Deputize installer"
VIAddVersionKey /LANG=0 FileVersion "${VERSION}"
VIAddVersionKey /LANG=0 LegalCopyright ""
!ifdef SIGNER
  !finalize '"${SIGNER}" "%1"' = 0
  !uninstfinalize '"${SIGNER}" "%1"' = 0
!endif

!define MUI_ICON "${ASSETS}\deputize.ico"
!define MUI_UNICON "${ASSETS}\deputize.ico"
!define MUI_COMPONENTSPAGE_NODESC
!define MUI_COMPONENTSPAGE_TEXT_TOP "$(Introduction)"
!insertmacro MUI_PAGE_COMPONENTS
!define MUI_PAGE_CUSTOMFUNCTION_PRE SkipIfInstalled
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!define MUI_WELCOMEFINISHPAGE_BITMAP "${ASSETS}\installer.bmp"
!define MUI_WELCOMEFINISHPAGE_BITMAP_STRETCH AspectFitHeight
!define MUI_FINISHPAGE_TEXT "$(Finished)"
!define MUI_FINISHPAGE_RUN "$INSTDIR\deputize-tray.exe"
!define MUI_FINISHPAGE_LINK "$(Notices)"
!define MUI_FINISHPAGE_LINK_LOCATION "$INSTDIR\THIRD-PARTY-NOTICES.txt"
!insertmacro MUI_PAGE_FINISH
!define MUI_COMPONENTSPAGE_TEXT_TOP "$(Farewell)"
!insertmacro MUI_UNPAGE_COMPONENTS
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE SimpChinese

!macro Text name english chinese
  LangString ${name} ${LANG_ENGLISH} "${english}"
  LangString ${name} ${LANG_SIMPCHINESE} "${chinese}"
!macroend
!insertmacro Text Introduction \
  "Deputize lets the coding agent you use hand work to any other. It installs for you alone, and needs no administrator." \
  "Deputize 让你正在使用的编程智能体把工作交给其他智能体。它只为当前用户安装，无需管理员权限。"
!insertmacro Text AtLogin "Start when I sign in" "登录时启动"
!insertmacro Text OnPath "Add the deputize command to PATH" "将 deputize 命令加入 PATH"
!insertmacro Text Finished \
  "Deputize lives in the tray, beside the clock. Open it to switch the service on and attach your coding agents." \
  "Deputize 位于时钟旁的系统托盘中。打开它即可开启服务，并接入你的编程智能体。"
!insertmacro Text Notices "Third-party licences" "第三方许可声明"
!insertmacro Text Busy \
  "Tasks are running, and going on will interrupt them. Go on?" \
  "有任务正在运行，继续将会中断它们。是否继续？"
!insertmacro Text CannotWrite \
  "Files cannot be written to $INSTDIR. Choose a folder of your own, and check the space on the disk." \
  "无法写入 $INSTDIR。请选择你有权限的文件夹，并检查磁盘空间。"
!insertmacro Text SetupFailed \
  "Deputize is installed, but a last step failed. Run deputize doctor to see why." \
  "Deputize 已安装，但最后一步失败。请运行 deputize doctor 查看原因。"
!insertmacro Text Farewell \
  "This stops the service, takes our entry out of each host's config, and removes the token and the program." \
  "将停止服务，从各宿主的配置中移除我们的条目，并删除令牌和程序。"
!insertmacro Text Purge "Also remove settings and task history" "同时删除设置和任务历史"
!insertmacro Text StillRunning \
  "Deputize is still running. Close your coding agents and terminals, and uninstall again." \
  "Deputize 仍在运行。请关闭编程智能体和终端，然后重新卸载。"
!insertmacro Text DetachFailed \
  "Not everything could be undone; the details, and logs\uninstall.log in the data folder, say what. Remove the program anyway?" \
  "部分更改未能撤销，详情及数据文件夹中的 logs\uninstall.log 有说明。仍要删除程序吗？"

!macro AskIfBusy
  nsExec::Exec '${SETUP} is-busy'
  Pop $0
  ${If} $0 == ${YES}
  ${AndIf} ${Cmd} 'MessageBox MB_OKCANCEL|MB_ICONEXCLAMATION "$(Busy)" /SD IDOK IDCANCEL'
    Abort
  ${EndIf}
!macroend

; Removes the libraries of every build but one, unless a bridge still runs on them.
!macro RemoveOldBuilds except
  Delete "$INSTDIR\deputize*.exe.old-*"
  FindFirst $1 $2 "$INSTDIR\lib-*"
  ${DoWhile} $2 != ""
    ${If} $2 != "${except}"
    ${AndIf} ${FileExists} "$INSTDIR\$2\deputize\bridge\catalogue.json"
      ClearErrors
      Delete "$INSTDIR\$2\python3??.dll"  ; Fails for as long as it is loaded.
      ${IfNot} ${Errors}
        RMDir /r "$INSTDIR\$2"
      ${EndIf}
    ${EndIf}
    FindNext $1 $2
  ${Loop}
  FindClose $1
!macroend

; A running program cannot be overwritten, but it can be renamed. If that fails, the earlier one stays.
!macro SwapIn name
  System::Call "kernel32::GetTickCount() i .r0"
  ClearErrors
  ${If} ${FileExists} "$INSTDIR\${name}"
    Rename "$INSTDIR\${name}" "$INSTDIR\${name}.old-$0"
  ${EndIf}
  Rename "$INSTDIR\${name}.new" "$INSTDIR\${name}"
  ${If} ${Errors}
    Rename "$INSTDIR\${name}.old-$0" "$INSTDIR\${name}"
    Call GiveUp
  ${EndIf}
!macroend

; A silent run shows nothing, so the reason for a failure is also left in a file.
!macro Fail message details
  FileOpen $9 "${LOG}" w
  FileWriteUTF16LE /BOM $9 "${message}$\r$\n"
  FileWriteUTF16LE $9 "${details}"
  FileClose $9
  MessageBox MB_ICONSTOP "${message}$\r$\n$\r$\n${details}" /SD IDOK
!macroend

Var HadTray

Function GiveUp
  Delete "$INSTDIR\deputize*.exe.new"
  ${If} $HadTray != ""
    nsExec::ExecToLog '${SETUP} install'  ; Starts the earlier service again.
  ${EndIf}
  !insertmacro Fail "$(CannotWrite)" ""
  Abort
FunctionEnd

; Hosts' entries name the folder, so an upgrade stays in it.
Function SkipIfInstalled
  ${IfThen} ${FileExists} "$INSTDIR\deputize.exe" ${|} Abort ${|}
FunctionEnd

Section "Deputize"
  SectionIn RO
  Delete "${LOG}"
  ${If} ${FileExists} "$INSTDIR\deputize.exe"
    !insertmacro AskIfBusy
  ${EndIf}
  ; Everything is written before anything of the earlier build is touched.
  ClearErrors
  SetOutPath "$INSTDIR"
  SetOverwrite ifdiff
  File /r "${FROZEN}\${LIBRARIES}"
  SetOverwrite on
  File "${FROZEN}\${LIBRARIES}\THIRD-PARTY-NOTICES.txt"
  File /oname=deputize.exe.new "${FROZEN}\deputize.exe"
  File /oname=deputize-tray.exe.new "${FROZEN}\deputize-tray.exe"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  ${IfThen} ${Errors} ${|} Call GiveUp ${|}
  ${If} ${FileExists} "$INSTDIR\deputize.exe"
    nsExec::ExecToLog '${SETUP} pause'
    Pop $HadTray
  ${EndIf}
  !insertmacro SwapIn deputize-tray.exe
  !insertmacro SwapIn deputize.exe
  ${If} $HadTray != ""
  ${AndIf} $HadTray != 0
  ${AndIf} $HadTray != ${YES}
    nsExec::ExecToLog '${SETUP} pause'  ; The earlier program was broken, so the new one does it.
    Pop $HadTray
  ${EndIf}
  !insertmacro RemoveOldBuilds "${LIBRARIES}"

  CreateShortcut "$SMPROGRAMS\Deputize.lnk" "$INSTDIR\deputize-tray.exe"
  WriteRegStr HKCU "${APPS_KEY}" DisplayName "Deputize"
  WriteRegStr HKCU "${APPS_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${APPS_KEY}" DisplayIcon "$INSTDIR\deputize-tray.exe"
  WriteRegStr HKCU "${APPS_KEY}" Publisher "Deputize"
  WriteRegStr HKCU "${APPS_KEY}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${APPS_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${APPS_KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${APPS_KEY}" NoModify 1
  WriteRegDWORD HKCU "${APPS_KEY}" NoRepair 1
  SectionGetSize 0 $0
  WriteRegDWORD HKCU "${APPS_KEY}" EstimatedSize $0
SectionEnd

Section /o "$(AtLogin)" AT_LOGIN
SectionEnd

Section /o "$(OnPath)" ON_PATH
SectionEnd

Section
  StrCpy $1 "--no-autostart"
  ${IfThen} ${SectionIsSelected} ${AT_LOGIN} ${|} StrCpy $1 "--autostart" ${|}
  StrCpy $2 "--no-path"
  ${IfThen} ${SectionIsSelected} ${ON_PATH} ${|} StrCpy $2 "--path" ${|}
  WriteRegStr HKCU "${APPS_KEY}" PathChoice $2
  nsExec::ExecToStack '${SETUP} install $1 $2'
  Pop $0
  Pop $1
  ${If} $0 != 0
    !insertmacro Fail "$(SetupFailed)" "$1(_setup install: $0)"
    SetErrorLevel 1
  ${EndIf}
  ${If} $HadTray == ${YES}
  ${AndIf} ${Silent}
    Exec '"$INSTDIR\deputize-tray.exe" --background'
  ${EndIf}
SectionEnd

!macro SelectIfGiven flag section
  ${GetParameters} $0
  ClearErrors
  ${GetOptions} $0 "${flag}" $1
  ${IfNot} ${Errors}
    !insertmacro SelectSection ${section}
  ${EndIf}
!macroend

; An upgrade keeps the earlier choices. A first installation offers both, unless it is silent.
Function .onInit
  ${IfNot} ${RunningX64}
    !insertmacro Fail "Deputize needs 64-bit Windows. Deputize 需要 64 位 Windows。" ""
    Abort
  ${EndIf}
  ReadRegStr $2 HKCU "${APPS_KEY}" InstallLocation
  ${If} $2 != ""
  ${AndIf} ${FileExists} "$2\deputize.exe"
    StrCpy $INSTDIR $2
  ${EndIf}
  ReadRegStr $2 HKCU "${APPS_KEY}" PathChoice
  ReadRegStr $3 HKCU "${RUN_KEY}" Deputize
  ${If} $2 == ""
  ${AndIfNot} ${Silent}
    StrCpy $2 "--path"
    StrCpy $3 "yes"
  ${EndIf}
  ${If} $2 == "--path"
    !insertmacro SelectSection ${ON_PATH}
  ${EndIf}
  ${If} $3 != ""
    !insertmacro SelectSection ${AT_LOGIN}
  ${EndIf}
  !insertmacro SelectIfGiven /AUTOSTART ${AT_LOGIN}
  !insertmacro SelectIfGiven /PATH ${ON_PATH}
FunctionEnd

Section "un.Deputize"
  SectionIn RO
SectionEnd

Section /o "un.$(Purge)" PURGE
SectionEnd

Section "-un.Remove"
  !insertmacro AskIfBusy
  StrCpy $1 "--no-purge"
  ${IfThen} ${SectionIsSelected} ${PURGE} ${|} StrCpy $1 "--purge" ${|}
  nsExec::ExecToLog '${SETUP} uninstall $1'
  Pop $0
  ${If} $0 != 0
    SetErrorLevel 1
    SetDetailsView show
    ${If} ${Cmd} 'MessageBox MB_YESNO|MB_ICONEXCLAMATION "$(DetachFailed)" /SD IDYES IDNO'
      Abort
    ${EndIf}
  ${EndIf}
  ; By name, since the folder may hold the user's own files.
  !insertmacro RemoveOldBuilds ""
  Delete "$INSTDIR\deputize.exe"
  Delete "$INSTDIR\deputize-tray.exe"
  ${If} ${FileExists} "$INSTDIR\deputize*.exe*"
    !insertmacro Fail "$(StillRunning)" ""
    Abort
  ${EndIf}
  Delete "$INSTDIR\THIRD-PARTY-NOTICES.txt"
  Delete "$SMPROGRAMS\Deputize.lnk"
  DeleteRegKey HKCU "${APPS_KEY}"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
SectionEnd

Function un.onInit
  !insertmacro SelectIfGiven /PURGE ${PURGE}
FunctionEnd
