"""Everything that only a real GPU can tell, in one run of bounded length.

`steps` says what runs, `limits` runs it, `findings` reads its log, and `summary` records that.
`machine`, `every_kernel` and `few_batches` are programs that the report starts.
"""
