# Manual pages, made from the Markdown pages and the headers. A release holds them ready made.
# A family NAME is doc/NAME.md and include/gpunn/NAME.h; every other header belongs to gpunn(7).
family_pages = $(families:%=doc/man/gpunn_%.3)
tool_pages = doc/man/gpunn-bench.1 doc/man/gpunn-config.1
manual_pages = $(tool_pages) $(family_pages) doc/man/gpunn.7
general_headers = $(filter-out $(families:%=include/gpunn/%.h),$(pkginclude_HEADERS))

page_tools = build-aux/manpage build-aux/manpage.awk build-aux/prototypes.awk
EXTRA_DIST += $(page_tools)
MAINTAINERCLEANFILES = $(manual_pages)

if HAVE_LOWDOWN
make_page = $(AM_V_GEN)$(MKDIR_P) doc/man && \
	PAGES='$(manual_pages)' VERSION=$(VERSION) DATE=$(RELEASE_DATE) \
	$(srcdir)/build-aux/manpage $@ $< $(filter %.h,$^) >$@.tmp && mv $@.tmp $@

$(tool_pages): doc/man/%.1: doc/%.md $(page_tools) configure.ac
	$(make_page)
$(family_pages): doc/man/gpunn_%.3: doc/%.md include/gpunn/%.h $(page_tools) configure.ac
	$(make_page)
doc/man/gpunn.7: doc/api.md $(general_headers) $(page_tools) configure.ac
	$(make_page)
endif

if MANUAL_PAGES
man1_MANS = $(tool_pages)
man3_MANS = $(family_pages)
man7_MANS = doc/man/gpunn.7

# Each function's name is a link to its page.
functions_of = $(shell cd $(srcdir) && $(AWK) -v names=1 -f build-aux/prototypes.awk $(1))
link_pages = for name in $(filter-out $(families:%=gpunn_%),$(call functions_of,$(2))); do \
	rm -f $$name.3 && $(LN_S) $(1) $$name.3 || exit; done;

install-man-links:
	$(MKDIR_P) '$(DESTDIR)$(man3dir)'
	@cd '$(DESTDIR)$(man3dir)' || exit; $(call link_pages,../man7/gpunn.7,$(general_headers)) \
	$(foreach name,$(families),$(call link_pages,gpunn_$(name).3,include/gpunn/$(name).h))
uninstall-man-links:
	@for name in $(call functions_of,$(pkginclude_HEADERS)); do \
		rm -f '$(DESTDIR)$(man3dir)'/$$name.3; done
install_steps += install-man-links
endif

EXTRA_DIST += $(manual_pages)
