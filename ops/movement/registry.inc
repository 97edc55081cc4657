OP(op_identity)
OP(op_transpose)
