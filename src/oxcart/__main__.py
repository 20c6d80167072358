from oxcart.cli.main import main

main()
