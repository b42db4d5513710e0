from mqconsole.console.cli import main

main()
