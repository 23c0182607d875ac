"""`python -m earmark.cli`, which is how `earmark up` starts its parts."""

from earmark.cli.main import main

if __name__ == "__main__":
    main(prog_name="earmark")
