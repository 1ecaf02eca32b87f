"""Firewalls and addresses, inside the test cluster's own network."""

import contextlib

# Slurm's controller, and srun's ports as slurm.conf gives them.
SLURMS_PORTS = "{ 6817, 60001-61000 }"


@contextlib.contextmanager
def input_rule(cluster, host, table, rule):
    chain = f"chain in {{ type filter hook input priority 0; {rule}; }}"
    cluster.output(["nft", "-f", "-"], host=host, input=f"table inet {table} {{ {chain}; }}\n")
    try:
        yield
    finally:
        cluster.output(["nft", f"delete table inet {table}"], host=host)


def firewall(cluster, rule):
    """Applies an nftables rule to the connections that nodes open to the login host."""
    opening = 'iifname "cluster" tcp flags & (syn | ack) == syn'
    return input_rule(cluster, "login", "site", f"{opening} {rule}")


def only_slurms_ports(cluster, verdict="reject with tcp reset"):
    return firewall(cluster, f"tcp dport != {SLURMS_PORTS} {verdict}")


def packets_refused(cluster, host, source, verdict):
    """Applies an nftables verdict to all of TCP that reaches a host from one address."""
    return input_rule(cluster, host, "partition", f"ip saddr {source} ip protocol tcp {verdict}")


@contextlib.contextmanager
def address(cluster, host, device, number):
    words = [number, "dev", device]
    cluster.output(["ip", "address", "add", *words, *["nodad"] * (":" in number)], host=host)
    try:
        yield
    finally:
        cluster.output(["ip", "address", "delete", *words], host=host)
