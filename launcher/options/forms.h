/* Option values that have a form of their own. Errors are as in numbers.h. */
#ifndef FC_OPTIONS_FORMS_H
#define FC_OPTIONS_FORMS_H

#include "launcher/net/endpoint.h"

bool fc_parse_ports(const char *text, struct fc_port_range *ports, farcall_error **error);

bool fc_check_array(const char *text, farcall_error **error);
bool fc_check_ports(const char *text, farcall_error **error);
bool fc_check_slurm_time(const char *text, farcall_error **error);
bool fc_check_variable(const char *text, farcall_error **error);
bool fc_check_nodes(const char *text, farcall_error **error);
bool fc_check_gpus(const char *text, farcall_error **error);
bool fc_check_memory(const char *text, farcall_error **error);
bool fc_check_param(const char *text, farcall_error **error); /* NAME=TEXT */

#define FC_POOL_NAME_BYTES 64
bool fc_check_pool_name(const char *name, farcall_error **error);

#endif
