// USMEM_CHECK, for the whole process: the setting, the reports, and what happens at exit.
#pragma once

#include <cstddef>
#include <string>

namespace usm {

// Read once. Throws if the variable has an unknown value.
bool checking_is_on();

// Waits for the work pending on freed blocks, looks at every guard and all poison, and returns
// the number of faults reported since the process began. Throws if checking is off.
size_t check_memory();
// The last look, which waits for none of the program's work. It runs by itself at exit; an
// interpreter calls it sooner, before it drops its objects. Does nothing if checking is off.
void finish_checks() noexcept;
bool checks_are_finished() noexcept;

// Prints to stderr, and ends the process under USMEM_CHECK=abort.
void report_fault(const std::string& text);

}  // namespace usm
