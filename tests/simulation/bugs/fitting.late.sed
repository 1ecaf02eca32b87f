# A task's time is not compared with its allocation's.
s/now + plan->needs.seconds > allocation->deadline/now - 1e9 > allocation->deadline/
