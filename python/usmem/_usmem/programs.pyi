from typing_extensions import Buffer

from usmem.typing import QueueLike

def create_program_from_source(q: QueueLike, src: str, copts: str = "") -> Program:
    """Build kernels from OpenCL C, or from CUDA C++ on a CUDA device.

    Parameters
    ----------
    q : QueueLike
        The program runs on any queue with this one's context and device.
    src : str
        The source. On CUDA, declare each kernel ``extern "C"``.
    copts : str, default ""
        Options for the compiler.

    Returns
    -------
    Program

    Raises
    ------
    ProgramCompilationError
        If the build fails, with the compiler's log in the message; or if the device has no
        compiler, as the built-in CPU has none.

    Examples
    --------
    >>> source = "kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }"
    >>> queue = usmem.Queue("opencl")  # needs: opencl
    >>> program = usmem.program.create_program_from_source(queue, source)
    >>> x = usmem.asarray([1, 2, 3], dtype="int32", queue=queue)
    >>> _ = queue.submit(program.get_kernel("twice"), [x], [3])
    >>> x.tolist()
    [2, 4, 6]
    """

def create_program_from_spirv(q: QueueLike, IL: Buffer | str, copts: str = "") -> Program:
    """Load kernels from SPIR-V, or from PTX on a CUDA device.

    ``create_program_from_ptx`` is another name for it.

    Parameters
    ----------
    q : QueueLike
        The program runs on any queue with this one's context and device.
    IL : bytes or str
        The SPIR-V module, or the PTX text.
    copts : str, default ""
        Options for the compiler.

    Returns
    -------
    Program

    Raises
    ------
    ProgramCompilationError
        If the code is not valid, or the device cannot load it.

    Examples
    --------
    >>> def load_kernel(queue, path, name):
    ...     with open(path, "rb") as file:
    ...         program = usmem.program.create_program_from_spirv(queue, file.read())
    ...     return program.get_kernel(name)
    """

class Program:
    """Kernels that were built for one context and device.

    `create_program_from_source` and `create_program_from_spirv` make one. Any thread may use it.

    Examples
    --------
    >>> source = "kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }"
    >>> queue = usmem.Queue("opencl")  # needs: opencl
    >>> program = usmem.program.create_program_from_source(queue, source)
    >>> program.has_kernel("twice"), program.has_kernel("thrice")
    (True, False)
    """

    def get_kernel(self, kernel_name: str) -> Kernel:
        """Return the kernel of that name.

        Parameters
        ----------
        kernel_name : str
            The function's name in the source.

        Raises
        ------
        ValueError
            If the program has no such kernel.
        """
    def has_kernel(self, kernel_name: str) -> bool:
        """Return whether the program has a kernel of that name.

        Parameters
        ----------
        kernel_name : str
            The function's name in the source.
        """
    def get_sycl_kernel(self, kernel_name: str) -> Kernel:
        """Return the kernel of that name. This is dpctl's name for `get_kernel`.

        Parameters
        ----------
        kernel_name : str
            The function's name in the source.

        Raises
        ------
        ValueError
            If the program has no such kernel.
        """
    def has_sycl_kernel(self, kernel_name: str) -> bool:
        """Return whether the program has that kernel. This is dpctl's name for `has_kernel`.

        Parameters
        ----------
        kernel_name : str
            The function's name in the source.
        """
    def addressof_ref(self) -> int:
        """Return the reference that dpctl's C interface takes for this object.

        It is the address of a ``sycl::`` object if there is one, and otherwise an opaque number.
        """

class Kernel:
    """One function of a `Program`, which `Queue.submit` runs.

    `Program.get_kernel` gives one. A property that the back end cannot answer raises
    `UnsupportedError`.

    Examples
    --------
    >>> source = "kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }"
    >>> queue = usmem.Queue("opencl")  # needs: opencl
    >>> program = usmem.program.create_program_from_source(queue, source)
    >>> kernel = program.get_kernel("twice")
    >>> kernel.name, kernel.num_args
    ('twice', 1)
    """

    @property
    def name(self) -> str:
        """The function's name."""
    @property
    def num_args(self) -> int:
        """The number of its parameters."""
    @property
    def work_group_size(self) -> int:
        """The most work items that one of its work groups can have."""
    @property
    def preferred_work_group_size_multiple(self) -> int:
        """Work groups run best at a multiple of this size."""
    @property
    def private_mem_size(self) -> int:
        """The bytes of private memory that each work item uses."""
    @property
    def max_num_sub_groups(self) -> int:
        """The most sub-groups in one of its work groups."""
    @property
    def max_sub_group_size(self) -> int:
        """The most work items in one of its sub-groups."""
    @property
    def compile_num_sub_groups(self) -> int:
        """The number of sub-groups that its source asks for, or 0."""
    @property
    def compile_sub_group_size(self) -> int:
        """The size of sub-group that its source asks for, or 0."""
    def get_function_name(self) -> str:
        """Return `name`, as dpctl's method of this name does."""
    def get_num_args(self) -> int:
        """Return `num_args`, as dpctl's method of this name does."""
    def addressof_ref(self) -> int:
        """Return the reference that dpctl's C interface takes for this object.

        It is the address of a ``sycl::`` object if there is one, and otherwise an opaque number.
        """
