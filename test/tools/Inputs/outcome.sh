# Runs a command, and prints its standard error and then its exit status.
"$@" 2>&1 >/dev/null
echo "exit status $?"
