from gemnet.cli import main

main()
