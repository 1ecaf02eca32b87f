# A GPU that passes its examination never sits out, however often it faults.
s/FAULTS_BEFORE_SITTING_OUT = 2/FAULTS_BEFORE_SITTING_OUT = 2000/
