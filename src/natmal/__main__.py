from natmal.cli import main

main()
