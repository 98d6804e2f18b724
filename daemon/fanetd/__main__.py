from fanetd.cli import main

main()
