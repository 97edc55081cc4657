OP(op_bit_cast)
OP(op_cast)
OP(op_cast_1)
OP(op_cast_like)
