"""Times opweld beside its peers. README.md lists the programs."""
