OP(op_add)
OP(op_mul)
OP(op_sub)
