"""The rest of ROCR's functions, up to ROCm 7. Programs bind to them as they start, so each must exist.

A call fails, and the user is told its name.
"""

_BY_PREFIX = {
    "hsa_": """
        agent_get_exception_policies extension_get_name soft_queue_create
        isa_compatible isa_get_exception_policies isa_get_round_method
        signal_group_create signal_group_destroy signal_group_wait_any_relaxed signal_group_wait_any_scacquire
        code_object_get_info code_object_get_symbol code_object_get_symbol_from_name
        code_object_iterate_symbols code_object_serialize code_symbol_get_info
        executable_load_program_code_object executable_iterate_program_symbols
        executable_agent_global_variable_define executable_global_variable_define
        executable_readonly_variable_define
    """,
    "hsa_ext_": """
        program_add_module program_create program_destroy program_finalize program_get_info
        program_iterate_modules sampler_create_v3
    """,
    "hsa_ext_image_": "clear copy create_v2 data_get_info_v2 destroy_v2 mipmap_array_get_level",
    "hsa_amd_": """
        agent_preload ais_file_read ais_file_write counted_queue_acquire counted_queue_release enable_logging
        image_create image_create_v2
        interop_map_buffer interop_map_buffer_with_size interop_unmap_buffer
        ipc_memory_attach ipc_memory_create ipc_memory_detach ipc_signal_attach ipc_signal_create
        memory_async_batch_copy memory_migrate memory_pool_can_migrate
        portable_close_dmabuf portable_export_dmabuf portable_export_dmabuf_v2
        register_deallocation_callback deregister_deallocation_callback signal_get_event_id
        sdma_queue_create sdma_queue_destroy sdma_queue_get_info sdma_queue_ring_doorbell
        spm_acquire spm_release spm_set_dest_buffer
        svm_attributes_get svm_attributes_set svm_discard_batch_async svm_prefetch_async
    """,
    "hsa_amd_vmem_": """
        address_free address_reserve address_reserve_align export_fabric_handle export_shareable_handle
        get_access get_alloc_properties_from_handle handle_create handle_release import_fabric_handle
        import_shareable_handle map retain_alloc_handle set_access unmap
    """,
    "hsa_ven_amd_loader_": """
        query_segment_descriptors executable_iterate_loaded_code_objects loaded_code_object_get_info
        iterate_executables
    """,
    "hsa_ven_amd_pcs_": "create create_from_id destroy flush iterate_configuration start stop",
}
UNEMULATED = [prefix + name for prefix, names in _BY_PREFIX.items() for name in names.split()]
