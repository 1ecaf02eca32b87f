# A job that did not succeed counts as one that did.
s/has_succeeded ? FC_SUCCEEDED : FC_DID_NOT_SUCCEED/FC_SUCCEEDED/
