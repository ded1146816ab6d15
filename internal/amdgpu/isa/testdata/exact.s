v_dual_mul_f32 v1, v2, v3 :: v_dual_add_f32 v4, v5, v8
v_dual_fmamk_f32 v1, v2, 0x1234, v3 :: v_dual_mov_b32 v4, v5
buffer_load_b32 v1, v[2:3], s[4:7], s9 idxen offen offset:16 th:TH_LOAD_NT scope:SCOPE_SE
buffer_atomic_add_u32 v1, off, s[4:7], null th:TH_ATOMIC_RETURN
global_atomic_cmpswap_b32 v1, v2, v[4:5], s[6:7] offset:-4 scale_offset th:TH_ATOMIC_RETURN nv
scratch_load_b32 v1, v2, s3
scratch_load_b32 v1, off, off
flat_load_b32 v1, v[2:3]
flat_load_b32 v1, v2, s[4:5]
global_load_addtid_b32 v1, off
global_store_async_from_lds_b32 v[2:3], v1, off
cluster_load_async_to_lds_b32 v1, v2, s[4:5] offset:8 th:TH_LOAD_NT scope:SCOPE_SYS
global_wb scope:SCOPE_SE
s_load_b64 s[2:3], s[4:5], s7 offset:16
s_load_b32 s2, s[4:5], 0x10
tensor_load_to_lds s[0:3], s[4:11], s[12:15], s[16:19] th:TH_LOAD_NT scope:SCOPE_SE
tensor_store_from_lds s[0:3], s[4:11] th:TH_STORE_NT
v_cmp_lt_u32 1, v2
v_cmpx_lt_u32_e64 v1, v2
v_add_co_ci_u32 v1, vcc_lo, 0, v2, vcc_lo
v_add_co_u32 v1, s2, 0, v2
v_readlane_b32 s1, v2, s3
v_wmma_scale_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], v[0:15], s1, v2 matrix_a_scale:MATRIX_SCALE_ROW1 matrix_a_scale_fmt:MATRIX_SCALE_FMT_E5M3 matrix_b_scale_fmt:MATRIX_SCALE_FMT_E4M3 matrix_a_reuse neg_lo:[0,0,1] neg_hi:[0,0,1]
v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[16:31], v[32:47], 0, s1, v2 matrix_a_reuse
v_wmma_i32_16x16x64_iu8 v[16:23], v[0:7], v[8:15], v[16:23] matrix_b_reuse neg_lo:[1,1,0] clamp
v_swmmac_i32_16x16x128_iu8 v[24:31], v[0:7], v[8:23], v[32:33] index_key:1 matrix_a_reuse neg_lo:[1,0,0]
v_cvt_sr_fp8_f32 v1, -|v2|, v3 byte_sel:1 clamp
v_cvt_f32_fp8_e64 v1, v2 byte_sel:1 clamp
v_cvt_pk_fp8_f32 v1, -1.0, |s2| op_sel:[0,0,1] clamp
s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
s_call_i64 s[2:3], 4
s_add_pc_i64 -1000
s_movk_i32 s0, 5
s_barrier_signal m0
tensor_load_to_lds s[0:3], s[4:11]
cluster_load_b128 v[4:7], v[8:9], off offset:-16 th:TH_LOAD_BYPASS scope:SCOPE_SYS
cluster_load_b64 v[0:1], v2, vcc scale_offset
global_store_b32 v[0:1], v2, off th:TH_STORE_BYPASS scope:SCOPE_SYS
global_prefetch_b8 v0, s[0:1] scope:SCOPE_SE
ds_load_2addr_stride64_b64 v[0:3], v4 offset0:1 offset1:255
ds_store_2addr_b32 v0, v1, v2 offset1:1
ds_storexchg_2addr_rtn_b64 v[8:11], v8, v[12:13], v[14:15] offset0:32
ds_load_addtid_b32 v5 offset:128
ds_store_addtid_b32 v5
ds_load_b32 v0, v2 offset:65535
s_clause 0x1
s_nop 0
s_wait_dscnt 0x0
s_wait_xcnt 0x0
s_barrier_signal_isfirst -3
s_barrier_wait 0xffff
s_branch -2
s_cbranch_scc1 3
s_endpgm
s_code_end
s_get_pc_i64 s[8:9]
s_add_nc_u64 s[8:9], s[8:9], 0x28000
s_add_nc_u64 vcc, vcc, -0x28000
s_add_co_u32 s8, s8, 0xffffdfec
s_add_co_ci_u32 s9, s9, -1
s_set_pc_i64 s[8:9]
s_swap_pc_i64 s[30:31], ttmp[2:3]
s_pack_hh_b32_b16 m0, 0, m0
s_getreg_b32 s4, hwreg(HW_REG_IB_STS2, 6, 4)
s_cselect_b32 s17, 1, 0
s_cmp_lg_u32 s17, src_scc
s_fmamk_f32 s1, s2, 0x41200000, s3
v_nop
v_mbcnt_lo_u32_b32 v5, -1, 0
v_and_b32 v5, 0xfffff, v5
v_add_nc_u32 v5, m0, v5
v_cndmask_b32 v1, 0.5, v2, vcc_lo
v_cndmask_b32 v1, -v3, |v2|, s4
v_fma_f32 v1, neg(1.0), 0.15915494, -|v2| clamp mul:2
v_fmac_f32 v1, v2, v3
v_fmaak_f32 v1, v2, v3, 0x41200000
v_add_f16 v1, 4.0, v3
v_mad_u16 v1, v2, v3, v4 op_sel:[1,0,0,1]
v_pk_add_f32 v[0:1], v[2:3], s[4:5] op_sel_hi:[1,0]
v_cvt_f32_fp8_e64 v1, s2 byte_sel:2
v_wmma_f32_16x16x128_fp8_fp8 v[32:39], v[0:15], v[16:31], 1.0 matrix_a_reuse matrix_b_reuse neg_lo:[0,0,1]
v_wmma_f16_16x16x64_bf8_fp8 v[32:35], v[0:7], v[16:23], 1.0 neg_hi:[0,0,1]
v_wmma_f32_32x16x128_f4 v[32:47], v[0:15], v[16:23], v[48:63]
v_wmma_f32_16x16x128_f8f6f4 v[32:39], v[0:7], v[16:27], v[48:55] matrix_a_fmt:MATRIX_FMT_FP4 matrix_b_fmt:MATRIX_FMT_BF6
v_wmma_scale16_f32_16x16x128_f8f6f4 v[0:7], v[16:31], v[32:39], v[0:7], v[48:49], s[2:3] matrix_b_fmt:MATRIX_FMT_FP4 matrix_b_scale:MATRIX_SCALE_ROW1
s_set_vgpr_msb 0x39
v_fmamk_f32 v1, v2, 0x41200000, v3
ds_storexchg_2addr_rtn_b32 v[0:1], v2, v3, v4
global_store_b32 v[0:1], v2, off
s_set_vgpr_msb 0x39e7
buffer_store_b32 v1, v2, s[4:7], s9 offen
global_load_async_to_lds_b8 v1, v[2:3], off
v_dual_fmamk_f32 v1, v2, 0x1234, v3 :: v_dual_fmac_f32 v4, v5, v8
v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[16:31], v[32:47], v[0:7], v1, v2
global_store_async_from_lds_b32 v[2:3], v1, off
v_mov_b32 v1, v2 row_shl:1
v_mov_b32 v1, v2 row_shr:15 bound_ctrl:1
v_mov_b32 v1, v2 row_ror:3 row_mask:1 bank_mask:10 fi:1
v_mov_b32 v1, v2 row_mirror
v_mov_b32 v1, v2 row_half_mirror bank_mask:0
v_add_f32 v1, -v2, |v3| row_share:0
v_add3_u32 v1, v2, v3, v4 row_xmask:9
v_fma_f32 v1, v2, v3, v4 clamp quad_perm:[3,0,2,1] bound_ctrl:1 fi:1
v_mov_b32 v1, v2 dpp8:[7,6,5,4,0,1,2,3]
v_add_nc_u32 v1, v2, v3 dpp8:[0,0,5,4,0,1,2,3] fi:1
v_bitop3_b32 v0, v1, v2, v3 bitop3:0xd9
v_bitop3_b32 v0, v1, v2, v3 bitop3:10
v_bitop3_b32 v0, v1, v2, v3 bitop3:11
v_dual_mov_b32 v0, v1 :: v_dual_bitop2_b32 v3, v2, v4 bitop3:0x54
s_load_b32 s0, s[2:3], s4 offset:0x10 scale_offset th:TH_LOAD_NT scope:SCOPE_DEV nv
s_load_b64 s[0:1], s[2:3], 0x8 th:TH_LOAD_HT scope:SCOPE_SE
buffer_load_b32 v[0:1], v2, s[4:7], s1 offen offset:4 scope:SCOPE_SYS tfe
