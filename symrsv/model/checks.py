from symrsv.model.categories import check_category as check_category
