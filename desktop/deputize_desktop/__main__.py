from deputize_desktop.launcher import main

main()
