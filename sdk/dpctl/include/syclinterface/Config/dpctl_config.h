/* What DPCTLService_GetDPCPPVersion gives: no DPC++ compiler builds usmem. */
#pragma once

#define DPCTL_DPCPP_VERSION "0.0.0"
