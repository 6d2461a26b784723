from metaxfam_core.cli import main

main()
