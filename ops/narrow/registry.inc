OP(op_gather_block_quantized)
OP(op_matmul_nbits)
OP(op_narrow_linear)
