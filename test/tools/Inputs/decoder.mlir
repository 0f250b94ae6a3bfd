// One step of attention over a cache of 1024 rows of 24. It writes s0 new rows at row s1, and reads
// all rows up to their end. The rows come from a table, by their ids.

!cache = tensor<1024x24xf32>
!new = tensor<?x24xf32, #gk.sizes<s0>>
!ids = tensor<?xi64, #gk.sizes<s0>>
!seen = tensor<?x24xf32, #gk.sizes<s0 + s1>>
!all = tensor<?x?x24xf32, #gk.sizes<s0, s0 + s1>>
!scores = tensor<?x?x1xf32, #gk.sizes<s0, s0 + s1>>
!result = tensor<?x1x24xf32, #gk.sizes<s0>>

func.func @step(%ids: !ids {gk.name = "ids"},
                %start: tensor<?x0xi64, #gk.sizes<s1>> {gk.is_size, gk.name = "start"},
                %table: tensor<8x24xf32>, %cache: !cache)
    -> (!result, !cache {gk.updates = 3}, tensor<1xi1> {gk.fails = "embed: an id is too large"})
    attributes {gk.equal = #gk.sizes<max(s0 + s1, 1024), 1024>,
                gk.equal_messages = ["the cache has no room for s0 rows from s1"]} {
  %eight = gk.constant dense<8> : tensor<i64>
  %limit = gk.broadcast %eight : tensor<i64> to !ids
  %outside = gk.map ge %ids, %limit : (!ids, !ids) -> tensor<?xi1, #gk.sizes<s0>>
  %bad = gk.reduce max %outside over [0] : tensor<?xi1, #gk.sizes<s0>> to tensor<1xi1>

  %column = gk.reshape %ids : !ids to tensor<?x1xi64, #gk.sizes<s0>>
  %rows = gk.broadcast %column : tensor<?x1xi64, #gk.sizes<s0>> to tensor<?x24xi64, #gk.sizes<s0>>
  %x = gk.gather %table at %rows along 0 : (tensor<8x24xf32>, tensor<?x24xi64, #gk.sizes<s0>>) -> !new
  %updated = gk.update %cache with %x from <s1, 0> along [0, 1] by [1, 1] : (!cache, !new) -> !cache

  %seen = gk.slice %updated from <0, 0> along [0, 1] by [1, 1] : !cache to !seen
  %keys = gk.broadcast %seen : !seen to !all
  %query = gk.reshape %x : !new to !result
  %queries = gk.broadcast %query : !result to !all
  %scores = gk.dot %queries, %keys over [2] : !all to !scores
  %weights = gk.broadcast %scores : !scores to !all
  %y = gk.dot %weights, %keys over [1] : !all to !result
  return %y, %updated, %bad : !result, !cache, tensor<1xi1>
}
