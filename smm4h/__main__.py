"""`python -m smm4h`, which is also what `accelerate launch -m smm4h` starts."""

from smm4h.cli import main

main()
