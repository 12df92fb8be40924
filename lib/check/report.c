/* Collects a report, writes it as JSON, and hands out its items. */
#include "check/check.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* A copy that outlives the search. A control character in a file's name must not reach a terminal.
 */
static const char *keep(gn_check *check, const char *text)
{
    char *copy = gn_format(check->pool, "%s", text ? text : "");
    for (char *at = copy; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\177')
            *at = '?';
    return copy;
}

void gn_finding(gn_check *check, gpunn_severity severity, const char *code, const char *component,
                const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = keep(check, gn_format_list(check->pool, format, arguments));
    va_end(arguments);
    GN_EACH (const gpunn_finding, known, check->report->findings)
        if (strcmp(known->message, message) == 0)
            return;
    gpunn_finding *finding = gn_allocate(check->pool, sizeof *finding);
    *finding = (gpunn_finding){code, severity, component, message, keep(check, fix)};
    gn_list_add(check->pool, &check->report->findings, finding);
}

gpunn_component *gn_component(gn_check *check, const char *name, const char *path,
                              const char *version, const char *detail)
{
    gpunn_component *component = gn_allocate(check->pool, sizeof *component);
    *component = (gpunn_component){keep(check, name), keep(check, path), keep(check, version),
                                   keep(check, detail), 0};
    gn_list_add(check->pool, &check->report->components, component);
    return component;
}

void gn_trace(gn_check *check, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = keep(check, gn_format_list(check->pool, format, arguments));
    va_end(arguments);
    gn_list_add(check->pool, &check->report->trace, line);
}

/* JSON is UTF-8, and a file's name need not be. */
static json_t *text_value(const char *text)
{
    json_t *value = json_string(text);
    char *ascii = value ? NULL : strdup(text);
    if (!ascii)
        return value;
    for (char *at = ascii; *at; at++)
        if ((unsigned char)*at > 127)
            *at = '?';
    value = json_string(ascii);
    free(ascii);
    return value;
}

/* NVIDIA's six libraries are the components; the rest of the inventory describes the host. */
static void add_inventory(const gpunn_report *report, json_t *host, json_t *components)
{
    json_t *cards = json_array();
    GN_EACH (const gpunn_component, component, report->components) {
        json_t *item = json_pack("{so so so sb}", "path", text_value(component->path), "version",
                                 text_value(component->version), "detail",
                                 text_value(component->detail), "verified", component->verified);
        if (strcmp(component->name, "card") == 0)
            json_array_append_new(cards, item);
        else
            json_object_set_new(gn_family_named(component->name) <= GN_CUDNN_FAMILY ? components
                                                                                    : host,
                                component->name, item);
    }
    json_object_set_new(host, "cards", cards);
}

static gpunn_status write_json(gn_check *check, const char *architecture)
{
    static const char *const severities[] = {"error", "warning", "note"};
    gpunn_report *report = check->report;
    json_t *host = json_pack("{so ss sb sb sb}", "system", text_value(check->host->system_name),
                             "architecture", architecture, "container", check->host->container,
                             "wsl", check->host->wsl, "files_only", !check->live);
    json_t *components = json_object();
    add_inventory(report, host, components);
    json_t *findings = json_array();
    GN_EACH (const gpunn_finding, finding, report->findings)
        json_array_append_new(findings,
                              json_pack("{ss ss ss so so}", "code", finding->code, "severity",
                                        severities[finding->severity], "component",
                                        finding->component, "message", text_value(finding->message),
                                        "fix", text_value(finding->fix)));
    bool whole = json_array_size(findings) == report->findings.count;
    json_t *top = json_pack("{sb so so so}", "ok", gpunn_report_ok(report), "host", host,
                            "components", components, "findings", findings);
    size_t size = whole ? json_dumpb(top, NULL, 0, JSON_INDENT(2)) : 0;
    if (size) {
        char *text = gn_allocate(check->pool, size + 1);
        json_dumpb(top, text, size, JSON_INDENT(2));
        report->json = text;
    }
    json_decref(top);
    return size ? GPUNN_OK : gn_no_memory();
}

gpunn_status gn_report_finish(gn_check *check)
{
    gpunn_report *report = check->report;
    const gn_host *host = check->host;
    gn_list ordered = {0};
    for (gpunn_severity severity = GPUNN_SEVERITY_ERROR; severity <= GPUNN_SEVERITY_NOTE;
         severity++) {
        GN_EACH (const gpunn_finding, finding, report->findings)
            if (finding->severity == severity)
                gn_list_add(check->pool, &ordered, finding);
    }
    report->findings = ordered;
    const char *architecture = gn_architecture_name(check->pool, host->bits, host->machine);
    report->host =
        keep(check, gn_format(check->pool, "%s, %s%s%s%s", host->system_name, architecture,
                              host->wsl ? ", WSL" : "", host->tegra ? ", Jetson" : "",
                              host->container ? ", in a container" : ""));
    return write_json(check, architecture);
}

static const void *item(const gn_list *list, int index)
{
    return index >= 0 && (size_t)index < list->count ? list->items[index] : NULL;
}

int gpunn_report_ok(const gpunn_report *report)
{
    if (!report)
        return 0;
    GN_EACH (const gpunn_finding, finding, report->findings)
        if (finding->severity == GPUNN_SEVERITY_ERROR)
            return 0;
    return 1;
}

const gpunn_finding *gpunn_report_finding(const gpunn_report *report, int index)
{
    return report ? item(&report->findings, index) : NULL;
}

const gpunn_component *gpunn_report_component(const gpunn_report *report, int index)
{
    return report ? item(&report->components, index) : NULL;
}

const char *gpunn_report_trace(const gpunn_report *report, int index)
{
    return report ? item(&report->trace, index) : NULL;
}

const char *gpunn_report_host(const gpunn_report *report)
{
    return report ? report->host : "";
}

const char *gpunn_report_json(const gpunn_report *report)
{
    return report ? report->json : "";
}

void gpunn_report_destroy(gpunn_report *report)
{
    if (report)
        gn_pool_free(&report->pool);
    free(report);
}
