/* Applies a list of forced and banned methods, such as "split,-cudnn". */
#include "core/selection.h"

#include "core/context.h"

#include <string.h>
#include <strings.h>

#define SEPARATORS ", \t\r\n"

typedef struct item {
    const char *name;
    size_t length;
    bool banned;
} item;

static bool next_item(const char **list, item *found)
{
    const char *start = *list + strspn(*list, SEPARATORS);
    size_t length = strcspn(start, SEPARATORS);
    bool banned = *start == '-';
    *found = (item){start + banned, length - banned, banned};
    *list = start + length;
    return length > 0;
}

static bool names(const item *entry, const char *name)
{
    return strlen(name) == entry->length && strncasecmp(entry->name, name, entry->length) == 0;
}

static bool lists(const char *list, const char *name, bool banned)
{
    for (item entry; next_item(&list, &entry);)
        if (entry.banned == banned && names(&entry, name))
            return true;
    return false;
}

gpunn_status gn_selection_check(const char *list)
{
    for (item entry; next_item(&list, &entry);) {
        char known[GN_MESSAGE_SIZE / 2] = "";
        bool found = false;
        for (const gn_operation *const *operation = gn_operations; *operation; operation++) {
            for (const gn_method *const *method = (*operation)->methods; *method; method++) {
                found |= names(&entry, (*method)->name);
                if (!lists(known, (*method)->name, false))
                    gn_append(known, sizeof known, "%s%s", *known ? ", " : "", (*method)->name);
            }
        }
        if (!found)
            return gn_invalid("no method is named '%.*s' (GPUNN_METHOD or the methods option); "
                              "the methods are %s",
                              (int)entry.length, entry.name, known);
    }
    return GPUNN_OK;
}

gn_selection gn_selection_make(const gpunn_context *context, const gn_problem *problem, bool child)
{
    const char *list = context->settings.methods;
    const gn_method *const *table = problem->operation->methods;
    gn_device_kind device = context->device.kind;
    gn_selection selection = {0};
    for (const gn_method *const *row = table; *row && !child; row++)
        selection.forced |= (*row)->device == device && lists(list, (*row)->name, false);
    selection.narrowed = selection.forced;

    const gn_method *reserves[GN_MAX_METHODS];
    int reserve_count = 0;
    for (const gn_method *const *row = table; *row && row < table + GN_MAX_METHODS; row++) {
        const gn_method *method = *row;
        bool hidden =
            method->by_name_only || (method->experimental && !context->settings.experimental);
        if (method->device != device ||
            (selection.forced ? !lists(list, method->name, false) : hidden))
            continue;
        if (lists(list, method->name, true))
            selection.narrowed = true;
        else if (!method->preferred || method->preferred(context, problem))
            selection.method[selection.count++] = method;
        else
            reserves[reserve_count++] = method;
    }
    for (int i = 0; i < reserve_count; i++)
        selection.method[selection.count++] = reserves[i];
    return selection;
}
