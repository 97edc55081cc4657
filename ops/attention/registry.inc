OP(op_attention)
OP(op_fused_attention)
