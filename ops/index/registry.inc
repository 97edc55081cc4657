OP(op_gather)
OP(op_gather_elements)
OP(op_gather_nd)
