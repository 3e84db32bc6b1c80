#include "kernels/vector/vector.h"

#define TEXT(x) #x
#define EXPANDED_TEXT(x) TEXT(x)

void PER_ISA(install)(struct kernels *table)
{
    table->name = EXPANDED_TEXT(ISA);
    table->lanes = LANES;
    table->panel = PANEL;
#ifdef NEON
    table->is_generic = false;
#else
    table->is_generic = LANES == 4;
#endif
    PER_ISA(install_products)(table);
    PER_ISA(install_bfloat16)(table);
    PER_ISA(install_int8)(table);
    PER_ISA(install_int8_by_input)(table);
    PER_ISA(install_packing)(table);
    PER_ISA(install_rows)(table);
    PER_ISA(install_softmax)(table);
    PER_ISA(install_additive)(table);
    PER_ISA(install_gates)(table);
    PER_ISA(install_activations)(table);
    PER_ISA(install_norms)(table);
    PER_ISA(install_scattered)(table);
    PER_ISA(install_optimizers)(table);
}
