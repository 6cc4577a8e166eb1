from dpctl.memory._memory cimport *
