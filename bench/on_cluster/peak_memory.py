"""Starts one rank, and writes its peak resident bytes to a file: `peak_memory.py FOLDER COMMAND...`."""

import os
import sys

if __name__ == "__main__":
    folder, *command = sys.argv[1:]
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    with open(os.path.join(folder, os.environ["OMPI_COMM_WORLD_RANK"]), "w") as file:
        file.write(str(1024 * usage.ru_maxrss))
    sys.exit(os.waitstatus_to_exitcode(status))
