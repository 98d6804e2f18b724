from fanetd.keys import SWARM, new_key, write_key_file


def write_key(path):
    write_key_file(path, {SWARM: [new_key()]})
