"""`python -m thzcam`, for a Python whose scripts are not on the PATH."""

from thzcam.cli.main import main

if __name__ == "__main__":
    main()
