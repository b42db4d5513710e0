#!/usr/bin/env python3
from mqconsole.console.cli import main

if __name__ == "__main__":
    main()
