from plateread.cli import main

main()
