# The success of any task that has crashed counts against every GPU that sits out.
s/bool awaits_task = suspect->quarantine.awaited_job == job &&/bool awaits_task = suspect->quarantine.awaited_job != 0 ||  0 \&\&/
