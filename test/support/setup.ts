// That setting is for the workers. The short programs that they start would each clear a huge page.
delete process.env.GLIBC_TUNABLES
