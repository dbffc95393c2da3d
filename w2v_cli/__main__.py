from w2v_cli.cli.main import main

main()
