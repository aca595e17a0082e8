from sceneseek.cli import main

main()
