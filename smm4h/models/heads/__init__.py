"""The heads B2 to B4 of Selvarajah and Nawarathna (doi:10.3897/jucs.84130), over any encoder."""
