# Joins the profiler's page into one file, and embeds it in the runtime as a string.
set(usmem_page_dir ${PROJECT_SOURCE_DIR}/src/profile/report/page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  ${usmem_page_dir}/page.html ${usmem_page_dir}/page.css ${usmem_page_dir}/page.js)
file(READ ${usmem_page_dir}/page.css usmem_page_style)
file(READ ${usmem_page_dir}/page.js usmem_page_script)
file(READ ${usmem_page_dir}/page.html usmem_page)
string(CONFIGURE "${usmem_page}" usmem_page @ONLY)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/profile_page.inc
  CONTENT "R\"page(@usmem_page@)page\"" @ONLY)
