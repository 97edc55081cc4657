/* Finds what a node calls, given the opsets that are imported and the model's own functions. */
#include "format/loader.h"

#include "chosen.h"

#include <limits.h>
#include <string.h>

/* Stands in for ai.onnx where a model imports only other domains, as some converters' do. */
enum { NEWEST_OPSET = 29 };

struct import {
    const char *domain;
    int version;
    struct table callees; /* by operator type, since finding an operator searches the whole registry */
};

static const char *canonical_domain(const char *domain) {
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static struct import *find_import(const struct imports *imports, const char *domain) {
    return table_get(&imports->domains, domain, strlen(domain));
}

/* The model's own imports are also listed in the module. */
static orun_status add_import(struct loader *loader, struct imports *imports, const char *domain, int version,
                              struct import **import) {
    struct module *module = loader->module;
    *import = POOL_NEW(loader->scratch, struct import, 1);
    TRY(ALLOCATED(loader,
                  *import && table_put(&imports->domains, loader->scratch, domain, strlen(domain), *import)));
    **import = (struct import){.domain = domain, .version = version};
    if (imports != &loader->imports)
        return ORUN_OK;
    orun_opset opset = {pool_string(&module->pool, domain, strlen(domain)), version};
    return ALLOCATED(loader, opset.domain && LIST_PUSH(&module->pool, module->opsets, opset));
}

orun_status load_imports(struct loader *loader, Onnx__OperatorSetIdProto *const *protos, size_t count,
                         struct imports *imports) {
    for (size_t i = 0; i < count; i++) {
        const char *domain = canonical_domain(protos[i]->domain);
        int version = (int)min_i64(max_i64(protos[i]->version, 0), INT_MAX);
        struct import *import = find_import(imports, domain);
        if (!import)
            TRY(add_import(loader, imports, domain, version, &import));
        else if (version > import->version) /* the standard binds a node to the highest */
            import->version = version;
    }
    for (size_t i = 0; imports == &loader->imports && i < loader->module->opsets.count; i++) {
        orun_opset *opset = &loader->module->opsets.items[i];
        opset->version = find_import(imports, opset->domain)->version;
    }
    return ORUN_OK;
}

/* A function that does not import a domain has the model's version. Files before IR 3 import nothing, and
 * mean the first. */
static orun_status require_import(struct loader *loader, const struct imports *imports, const char *domain,
                                  struct import **import) {
    struct module *module = loader->module;
    *import = find_import(imports, domain);
    if (!*import)
        *import = find_import(&loader->imports, domain);
    if (*import)
        return ORUN_OK;
    if (domain[0] || module->ir_version < 3)
        return add_import(loader, &loader->imports, domain, 1, import);
    TRY(ALLOCATED(loader, LIST_PUSH(&module->pool, module->warnings,
                                    "the model imports no version of ai.onnx, so the newest is assumed")));
    return add_import(loader, &loader->imports, domain, NEWEST_OPSET, import);
}

/* The three names that identify a function, each with its terminator. */
static orun_status function_key(struct loader *loader, const char *domain, const char *name,
                                const char *overload, orun_string *key) {
    size_t size = strlen(domain) + strlen(name) + strlen(overload) + 3;
    char *bytes = POOL_NEW(loader->scratch, char, size);
    TRY(ALLOCATED(loader, bytes));
    stpcpy(stpcpy(stpcpy(bytes, domain) + 1, name) + 1, overload);
    *key = (orun_string){bytes, size};
    return ORUN_OK;
}

orun_status load_function(struct loader *loader, const Onnx__FunctionProto *proto) {
    orun_string key;
    TRY(function_key(loader, canonical_domain(proto->domain), proto->name, proto->overload, &key));
    if (table_get(&loader->functions, key.data, key.size))
        return LOAD_FAIL(loader, "function %s is defined twice", quote(proto->name).chars);
    struct function *function = POOL_NEW(loader->scratch, struct function, 1);
    TRY(ALLOCATED(loader,
                  function && table_put(&loader->functions, loader->scratch, key.data, key.size, function)));
    function->proto = proto;
    function->size = protobuf_c_message_get_packed_size(&proto->base);
    for (size_t i = 0; i < proto->n_attribute_proto; i++) {
        Onnx__AttributeProto *attribute = proto->attribute_proto[i];
        TRY(ALLOCATED(loader, table_put(&function->defaults, loader->scratch, attribute->name,
                                        strlen(attribute->name), attribute)));
    }
    return load_imports(loader, proto->opset_import, proto->n_opset_import, &function->imports);
}

static orun_status note_missing(struct loader *loader, const struct import *import,
                                const Onnx__NodeProto *node) {
    char text[4 * sizeof(struct text)];
    struct printer printer = {text, sizeof text, 0};
    print(&printer, "%s%s%s", escape(import->domain).chars, import->domain[0] ? "." : "",
          escape(node->op_type).chars);
    if (node->overload[0])
        print(&printer, ":%s", escape(node->overload).chars);
    print(&printer, " (opset %d)", import->version);
    if (table_get(&loader->missing_set, text, printer.length))
        return ORUN_OK;
    char *name = pool_string(loader->scratch, text, printer.length);
    return ALLOCATED(loader,
                     name && LIST_PUSH(loader->scratch, loader->missing, name) &&
                         table_put(&loader->missing_set, loader->scratch, name, printer.length, name));
}

/* A standard operator means the same whatever function a file gives for it, and ours is the faster. In any
 * other domain the file's own definition is the only sure one. */
static orun_status search_callee(struct loader *loader, const struct import *import,
                                 const Onnx__NodeProto *node, struct callee *callee) {
    bool standard = !import->domain[0];
    *callee = (struct callee){.opset = import->version,
                              .constant = standard && strcmp(node->op_type, "Constant") == 0};
    if (callee->constant)
        return ORUN_OK;
    if (loader->functions.count) {
        orun_string key;
        TRY(function_key(loader, import->domain, node->op_type, node->overload, &key));
        callee->function = table_get(&loader->functions, key.data, key.size);
    }
    if ((standard || !callee->function) && strcmp(import->domain, INTERNAL_DOMAIN) != 0)
        callee->op = module_find_op(loader->module, import->domain, node->op_type, import->version);
    if (callee->op)
        callee->function = NULL;
    return callee->op || callee->function ? ORUN_OK : note_missing(loader, import, node);
}

orun_status find_callee(struct loader *loader, struct imports *imports, const Onnx__NodeProto *node,
                        struct callee *callee) {
    if (!node->op_type[0])
        return LOAD_FAIL(loader, "it names no operator");
    struct import *import;
    TRY(require_import(loader, imports, canonical_domain(node->domain), &import));
    if (node->overload[0])
        return search_callee(loader, import, node, callee);
    size_t length = strlen(node->op_type);
    struct callee *known = table_get(&import->callees, node->op_type, length);
    if (!known) {
        known = POOL_NEW(loader->scratch, struct callee, 1);
        TRY(ALLOCATED(loader,
                      known && table_put(&import->callees, loader->scratch, node->op_type, length, known)));
        TRY(search_callee(loader, import, node, known));
    }
    *callee = *known;
    return ORUN_OK;
}

orun_status report_missing(const struct loader *loader) {
    enum { ROOM = sizeof(orun_error) - 2 * sizeof(struct text) }; /* leaves some for the path and the end */
    size_t count = loader->missing.count, named = 0, length = 0;
    if (!count)
        return ORUN_OK;
    error_set(loader->error, ORUN_ERROR_UNSUPPORTED,
              "this build lacks %zu operator%s that the model uses: ", count, count == 1 ? "" : "s");
    for (; named < count && (length += strlen(loader->missing.items[named]) + 2) < ROOM; named++)
        error_append(loader->error, "%s%s", named ? ", " : "", loader->missing.items[named]);
    if (named < count)
        error_append(loader->error, " and %zu more", count - named);
    if (!HAS_EVERYTHING)
        error_append(loader->error, "\nThe build left out all that ORUN_OPERATORS did not ask for. Add the "
                                    "model's file, or those names, to that CMake option.");
    return ORUN_ERROR_UNSUPPORTED;
}
