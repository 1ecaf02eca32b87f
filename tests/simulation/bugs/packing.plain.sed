# Plain tasks claim no worker, so fractions keep them all lent.
s/if (plain.next && goes_before(plain.next, job)) {/if (!job) {/
