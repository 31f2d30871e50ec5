// The calls that HIP and CUDA spell alike but for a prefix. A binding includes this in its own
// namespace, with KI_GPU(Name) giving the runtime's name and KI_GPU_PREFIX the prefix as a string.

#define KI_CALL(function, ...) check(KI_GPU(function)(__VA_ARGS__), KI_GPU_PREFIX #function)

struct common_calls {
  static constexpr const char* name = KI_GPU_PREFIX;
  using status = KI_GPU(Error_t);
  using stream = KI_GPU(Stream_t);
  using event = KI_GPU(Event_t);
  using pool = KI_GPU(MemPool_t);
  using graph = KI_GPU(Graph_t);
  using graph_node = KI_GPU(GraphNode_t);
  using executable_graph = KI_GPU(GraphExec_t);

  /// Only a call's own status counts, since the thread's last error may be someone else's.
  /// Ours is cleared, so that it does not become theirs.
  static bool succeeded(status result) noexcept {
    if (result == KI_GPU(Success)) return true;
    static_cast<void>(KI_GPU(GetLastError)());
    return false;
  }
  [[gnu::noinline]] static void check(status result, const char* call) {
    if (!succeeded(result)) gpu::fail(call, static_cast<int>(result), KI_GPU(GetErrorString)(result));
  }

  static int device_count() {
    int count = 0;
    KI_CALL(GetDeviceCount, &count);
    return count;
  }
  static int current_device() {
    int device = 0;
    KI_CALL(GetDevice, &device);
    return device;
  }
  static void set_device(int device) { KI_CALL(SetDevice, device); }
  static void restore_device(int device) noexcept { succeeded(KI_GPU(SetDevice)(device)); }
  static void synchronize_device() { KI_CALL(DeviceSynchronize); }

  template <class Properties>
  [[gnu::cold]] static gpu::device_facts read_properties(int device) {
    Properties found{};
    KI_CALL(GetDeviceProperties, &found, device);
    const device_limits limits{
        .max_work_group_size = found.maxThreadsPerBlock,
        .max_work_group_extent = {found.maxThreadsDim[0], found.maxThreadsDim[1], found.maxThreadsDim[2]},
        .max_num_groups = {found.maxGridSize[0], found.maxGridSize[1], found.maxGridSize[2]},
        .max_local_bytes = found.sharedMemPerBlock,
        .multiprocessors = found.multiProcessorCount,
        .sub_group_size = found.warpSize,
        .lockstep_width = found.warpSize};
    return {{{name, device}, found.name, limits}, found.cooperativeLaunch != 0};
  }

  /// A user's queue keeps its order with the default stream; the library's own streams do not.
  static stream create_stream(priority urgency, bool for_user) {
    int least = 0;
    int greatest = 0;
    KI_CALL(DeviceGetStreamPriorityRange, &least, &greatest);
    const int level = urgency == priority::high ? greatest : urgency == priority::low ? least : 0;
    stream created{};
    KI_CALL(StreamCreateWithPriority, &created, for_user ? KI_GPU(StreamDefault) : KI_GPU(StreamNonBlocking), level);
    return created;
  }
  static void destroy_stream(stream queue) noexcept { succeeded(KI_GPU(StreamDestroy)(queue)); }
  static void synchronize(stream queue) { KI_CALL(StreamSynchronize, queue); }
  static bool is_idle(stream queue) {
    const status result = KI_GPU(StreamQuery)(queue);
    if (result == KI_GPU(ErrorNotReady)) return false;
    check(result, KI_GPU_PREFIX "StreamQuery");
    return true;
  }

  static event create_event(bool timed) {
    event created{};
    KI_CALL(EventCreateWithFlags, &created, timed ? KI_GPU(EventDefault) : KI_GPU(EventDisableTiming));
    return created;
  }
  static void destroy_event(event marker) noexcept { succeeded(KI_GPU(EventDestroy)(marker)); }
  static void record(event marker, stream queue) { KI_CALL(EventRecord, marker, queue); }
  static void wait(stream queue, event marker) { KI_CALL(StreamWaitEvent, queue, marker, 0); }
  static void synchronize_event(event marker) { KI_CALL(EventSynchronize, marker); }
  static float milliseconds(event start, event end) {
    float elapsed = 0;
    KI_CALL(EventElapsedTime, &elapsed, start, end);
    return elapsed;
  }

  static pool create_pool(int device) {
    KI_GPU(MemPoolProps) properties{};
    properties.allocType = KI_GPU(MemAllocationTypePinned);
    properties.location.type = KI_GPU(MemLocationTypeDevice);
    properties.location.id = device;
    pool created{};
    KI_CALL(MemPoolCreate, &created, &properties);
    return created;
  }
  /// The pool may keep all freed memory, and never makes one stream wait for another's free.
  static void configure_pool(pool memory) {
    std::uint64_t keep = UINT64_MAX;
    int off = 0;
    KI_CALL(MemPoolSetAttribute, memory, KI_GPU(MemPoolAttrReleaseThreshold), &keep);
    KI_CALL(MemPoolSetAttribute, memory, KI_GPU(MemPoolReuseAllowInternalDependencies), &off);
  }
  static void destroy_pool(pool memory) noexcept { succeeded(KI_GPU(MemPoolDestroy)(memory)); }
  static void trim_pool(pool memory) { KI_CALL(MemPoolTrimTo, memory, 0); }
  static bool is_out_of_memory(const backend_error& error) {
    return error.code() == static_cast<int>(KI_GPU(ErrorMemoryAllocation));
  }
  static void* allocate(std::size_t bytes, pool memory, stream queue) {
    void* address = nullptr;
    KI_CALL(MallocFromPoolAsync, &address, bytes, memory, queue);
    // ROCm 6.0 and 6.1 report success when the memory has run out.
    if (address == nullptr) check(KI_GPU(ErrorMemoryAllocation), KI_GPU_PREFIX "MallocFromPoolAsync");
    return address;
  }
  static void free(void* address, stream queue) { KI_CALL(FreeAsync, address, queue); }

  static void* allocate_unified(std::size_t bytes) {
    void* address = nullptr;
    KI_CALL(MallocManaged, &address, bytes, KI_GPU(MemAttachGlobal));
    return address;
  }
  static void free_unified(void* address) noexcept { succeeded(KI_GPU(Free)(address)); }
  static void pin(void* address, std::size_t bytes) {
    KI_CALL(HostRegister, address, bytes, KI_GPU(HostRegisterMapped) | KI_GPU(HostRegisterPortable));
  }
  static void unpin(void* address) noexcept { succeeded(KI_GPU(HostUnregister)(address)); }
  static void* device_address(void* pinned) {
    void* address = nullptr;
    KI_CALL(HostGetDevicePointer, &address, pinned, 0);
    return address;
  }
  static void copy(void* to, const void* from, std::size_t bytes, stream queue) {
    KI_CALL(MemcpyAsync, to, from, bytes, KI_GPU(MemcpyDefault), queue);
  }

  static dim3 dimensions(const index3& size) {
    return {static_cast<unsigned>(size.x), static_cast<unsigned>(size.y), static_cast<unsigned>(size.z)};
  }
  static auto attributes_of(gpu::kernel_handle kernel) {
    KI_GPU(FuncAttributes) found{};
    KI_CALL(FuncGetAttributes, &found, kernel.address);
    return found;
  }
  static int resident_groups(gpu::kernel_handle kernel, int size, std::size_t local_bytes) {
    int groups = 0;
    KI_CALL(OccupancyMaxActiveBlocksPerMultiprocessor, &groups, kernel.address, size, local_bytes);
    return groups;
  }
  static void launch(gpu::kernel_handle kernel, const grid& shape, void** arguments, stream queue) {
    KI_CALL(LaunchKernel, kernel.address, dimensions(shape.num_groups), dimensions(shape.work_group_size), arguments,
            shape.local_bytes, queue);
  }
  static void launch_resident(gpu::kernel_handle kernel, const grid& shape, void** arguments, stream queue) {
    KI_CALL(LaunchCooperativeKernel, kernel.address, dimensions(shape.num_groups), dimensions(shape.work_group_size),
            arguments, static_cast<unsigned>(shape.local_bytes), queue);
  }

  /// Relaxed, so that it forbids other threads only a wait for the whole device.
  static void begin_capture(stream queue) { KI_CALL(StreamBeginCapture, queue, KI_GPU(StreamCaptureModeRelaxed)); }
  static graph end_capture(stream queue) {
    graph captured{};
    KI_CALL(StreamEndCapture, queue, &captured);
    return captured;
  }
  static void abandon_capture(stream queue) noexcept {
    graph captured{};
    if (succeeded(KI_GPU(StreamEndCapture)(queue, &captured))) destroy_graph(captured);
  }
  static void destroy_graph(graph captured) noexcept { succeeded(KI_GPU(GraphDestroy)(captured)); }
  static executable_graph instantiate(graph captured) {
    executable_graph created{};
    KI_CALL(GraphInstantiateWithFlags, &created, captured, 0);
    return created;
  }
  static void destroy_executable(executable_graph ready) noexcept { succeeded(KI_GPU(GraphExecDestroy)(ready)); }
  static void launch_graph(executable_graph ready, stream queue) { KI_CALL(GraphLaunch, ready, queue); }
};

#undef KI_CALL
#undef KI_GPU
#undef KI_GPU_PREFIX
