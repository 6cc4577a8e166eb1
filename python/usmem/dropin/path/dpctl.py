"""What `import dpctl` and `python -m dpctl` find in a process started under usmem.dropin."""

import sys

import usmem.dropin

sys.modules.pop("dpctl", None)
usmem.dropin.install()

if __name__ == "__main__":
    from usmem.cli import main

    sys.exit(main())
