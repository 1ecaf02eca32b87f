# What an executor held is taken to have outlived it.
/fc_holdings_lose_all(scheduler, worker);/d
