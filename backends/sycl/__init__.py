"""Holds the SYCL back end of usmem, which finds it here and loads it when a device is asked for."""
