from dpctl.program._program cimport *
